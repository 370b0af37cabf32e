from collections.abc import Callable
from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, routers, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from clinic_app.accounts import actions, serializers, sign_ins
from clinic_app.accounts.api_access import actor, credential_of
from clinic_app.accounts.models import ApiToken, User
from clinic_app.accounts.roles import Ability
from clinic_app.accounts.trail.api import AuditEvents
from clinic_app.rest.parsers import ID, valid_data


class Account(viewsets.GenericViewSet):
    abilities = {"confirm": Ability.SIGN_IN}
    serializer_class = serializers.ConfirmationSerializer

    @action(detail=False, methods=["post"])
    def confirm(self, request: Request) -> Response:
        """Prove that it is you. For a short while, this token may then sign reports and grant access."""
        proof = valid_data(self.serializer_class, request.data, context={"user": actor(request)})
        sign_ins.confirm(credential_of(request), **proof)
        return Response(self.serializer_class(credential_of(request)).data)


class Tokens(mixins.ListModelMixin, mixins.DestroyModelMixin, viewsets.GenericViewSet):
    """Your API tokens."""

    abilities = dict.fromkeys(["list", "create", "destroy"], Ability.SIGN_IN)
    needs_recent_sign_in = {"create"}
    queryset = ApiToken.objects.none()
    serializer_class = serializers.TokenSerializer
    pagination_class = None
    lookup_value_regex = ID

    def get_queryset(self) -> QuerySet[ApiToken]:
        return actor(self.request).api_tokens.all()

    @extend_schema(request=serializers.NewTokenSerializer, responses={201: serializers.IssuedTokenSerializer})
    def create(self, request: Request) -> Response:
        """Make a token. This needs a recent sign-in."""
        secret = actions.issue_token(**valid_data(serializers.NewTokenSerializer, request.data), by=actor(request))
        token = ApiToken.objects.get(digest=ApiToken.digest_of(secret))
        issued = serializers.IssuedTokenSerializer(token, context={"secret": secret})
        return Response(issued.data, status.HTTP_201_CREATED)

    def perform_destroy(self, instance: ApiToken) -> None:
        actions.revoke_token(token=instance, by=actor(self.request))


def _measure(name: str) -> Callable[[Callable], Any]:
    """A post with no body, answered with how the user then stands."""
    return lambda method: extend_schema(request=None)(action(["post"], detail=True, url_path=name)(method))


class Users(viewsets.ReadOnlyModelViewSet):
    """Everyone who has an account. Whatever grants access needs a recent sign-in; taking it away does not."""

    needs_recent_sign_in = {"create", "partial_update", "enable", "unlock", "reset_password", "reset_totp"}
    abilities = dict.fromkeys(
        ["list", "retrieve", "disable", "remove_password", "end_sessions", "revoke_tokens", *needs_recent_sign_in],
        Ability.ADMINISTER,
    )
    queryset = User.objects.people().prefetch_related("authenticator_set", "api_tokens")
    serializer_class = serializers.UserSerializer
    lookup_value_regex = ID

    @extend_schema(request=serializers.NewUserSerializer, responses={201: serializers.UserWithPasswordSerializer})
    def create(self, request: Request) -> Response:
        """Add a user."""
        given = valid_data(serializers.NewUserSerializer, request.data)
        password = actions.add_user(**given, by=actor(request))
        added = User.objects.get(username=User.normalize_username(given["username"]))
        return self._with_password(added, password, status.HTTP_201_CREATED)

    @extend_schema(request=serializers.UserEditSerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        """Change a name, role or identity. The last administrator keeps their role."""
        return self._after(actions.edit_user, **valid_data(serializers.UserEditSerializer, request.data, partial=True))

    @extend_schema(request=None, responses=serializers.UserWithPasswordSerializer)
    @action(["post"], detail=True, url_path="reset-password")
    def reset_password(self, request: Request, pk: str) -> Response:
        """Give a generated password, unlock the account, and end its sessions and tokens."""
        password = actions.reset_password(user=self.get_object(), by=actor(request))
        return self._with_password(self.get_object(), password, status.HTTP_200_OK)

    @_measure("remove-password")
    def remove_password(self, request: Request, pk: str) -> Response:
        """Leave the identity provider as their only way in."""
        return self._after(actions.remove_password)

    @_measure("disable")
    def disable(self, request: Request, pk: str) -> Response:
        """Shut them out, and end their sessions and tokens."""
        return self._after(actions.disable)

    @_measure("enable")
    def enable(self, request: Request, pk: str) -> Response:
        """Let them sign in again."""
        return self._after(actions.enable)

    @_measure("unlock")
    def unlock(self, request: Request, pk: str) -> Response:
        """Forget the wrong tries."""
        return self._after(actions.unlock)

    @_measure("reset-totp")
    def reset_totp(self, request: Request, pk: str) -> Response:
        """Remove their authenticator and recovery codes, and end their sessions."""
        return self._after(actions.reset_totp)

    @_measure("end-sessions")
    def end_sessions(self, request: Request, pk: str) -> Response:
        """Sign them out of every browser."""
        return self._after(actions.end_sessions)

    @_measure("revoke-tokens")
    def revoke_tokens(self, request: Request, pk: str) -> Response:
        """Revoke all their API tokens."""
        return self._after(actions.revoke_tokens)

    def _after(self, change: Callable[..., None], **details: str) -> Response:
        change(user=self.get_object(), by=actor(self.request), **details)
        return Response(self.serializer_class(self.get_object()).data)

    def _with_password(self, user: User, password: str, code: int) -> Response:
        return Response(serializers.UserWithPasswordSerializer(user, context={"secret": password}).data, code)


router = routers.SimpleRouter()
router.register("account", Account, basename="account")
router.register("tokens", Tokens, basename="token")
router.register("users", Users, basename="user")
router.register("audit", AuditEvents, basename="audit")
