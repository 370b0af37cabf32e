from typing import IO, Any

from django.db.models import QuerySet
from django.urls import reverse
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import mixins, serializers, status, viewsets
from rest_framework.parsers import BaseParser
from rest_framework.request import Request
from rest_framework.response import Response

from clinic_app.accounts.api_access import actor
from clinic_app.accounts.roles import Ability
from clinic_app.jobs import uploads
from clinic_app.jobs.models import Upload
from clinic_app.rest.fields import BoundedList
from clinic_app.rest.limits import json_sent
from clinic_app.rest.parsers import ID, valid_data
from ml.errors import BadInput

OFFSET = "Upload-Offset"


class ChunkParser(BaseParser):
    media_type = "application/octet-stream"

    def parse(self, stream: IO[bytes], media_type: str | None = None, parser_context: Any = None) -> Any:
        body = stream.read(uploads.MAX_CHUNK_BYTES + 1)
        if len(body) > uploads.MAX_CHUNK_BYTES:
            raise BadInput(f"One request may carry {uploads.MAX_CHUNK_BYTES // 2**20} MiB at most; send less.")
        return body


class FileListParser(ChunkParser):
    """The list of a drive's files is longer than the JSON that other routes take."""

    media_type = "application/json"

    def parse(self, stream: IO[bytes], media_type: str | None = None, parser_context: Any = None) -> Any:
        return json_sent(super().parse(stream))


class DeclaredFileSerializer(serializers.Serializer):
    name = serializers.CharField(
        max_length=uploads.MAX_NAME_CHARACTERS, trim_whitespace=False, help_text="With its folders: `ward/17.png`."
    )
    size = serializers.IntegerField(min_value=0, max_value=2**53, help_text="In bytes.")

    def validate_name(self, name: str) -> str:
        parts = [part for part in name.replace("\\", "/").split("/") if part not in ("", ".")]
        if not parts or ".." in parts:
            raise serializers.ValidationError(
                "Give the file's path from the folder that you are sending, without '..'."
            )
        return "/".join(parts)


class NewUploadSerializer(serializers.Serializer):
    files = BoundedList(child=DeclaredFileSerializer(), allow_empty=False, max_length=uploads.MAX_FILES)
    resume = serializers.BooleanField(
        default=False, help_text="Take up your unfinished upload with the same names and sizes, if any. Check `crc32`."
    )


class UploadProgressSerializer(serializers.ModelSerializer):
    class Meta:
        model = Upload
        fields = ["id", "size", "received", "crc32", "touched_at"]


class Uploads(mixins.ListModelMixin, mixins.RetrieveModelMixin, mixins.DestroyModelMixin, viewsets.GenericViewSet):
    """Your resumable uploads. Give a finished one's id as `upload` to any route that takes `files`."""

    abilities = dict.fromkeys(("list", "retrieve", "create", "partial_update", "destroy"), Ability.SIGN_IN)
    queryset = Upload.objects.none()
    serializer_class = UploadProgressSerializer
    parser_classes = [FileListParser, ChunkParser]
    pagination_class = None
    lookup_value_regex = ID

    def get_queryset(self) -> QuerySet[Upload]:
        return Upload.objects.of(actor(self.request))

    @extend_schema(request={FileListParser.media_type: NewUploadSerializer}, responses={201: UploadProgressSerializer})
    def create(self, request: Request) -> Response:
        """Declare the files. Their bytes follow as one stream, in this order."""
        given = valid_data(NewUploadSerializer, request.data)
        files = [(file["name"], file["size"]) for file in given["files"]]
        upload = uploads.begin(files, resume=given["resume"], by=actor(request))
        headers = {"Location": reverse("api:upload-detail", args=[upload.pk])}
        return Response(self.serializer_class(upload).data, status.HTTP_201_CREATED, headers=headers)

    @extend_schema(
        parameters=[OpenApiParameter(OFFSET, int, OpenApiParameter.HEADER, required=True)],
        request={ChunkParser.media_type: bytes},
        responses={200: UploadProgressSerializer, 409: UploadProgressSerializer},
    )
    def partial_update(self, request: Request, pk: str) -> Response:
        """Send the next chunk. If its offset is not `received`, nothing is stored and the answer is 409."""
        upload, offset = self.get_object(), request.headers.get(OFFSET, "")
        if not (isinstance(request.data, bytes) and offset.isdecimal() and len(offset) < 20):
            raise BadInput(f"Send the chunk as {ChunkParser.media_type}, with its place in an {OFFSET} header.")
        try:
            uploads.append(upload, offset=int(offset), chunk=request.data)
        except uploads.WrongOffset:
            return Response(self.serializer_class(upload).data, status.HTTP_409_CONFLICT)
        return Response(self.serializer_class(upload).data)

    def perform_destroy(self, instance: Upload) -> None:
        uploads.discard(instance)
