"""Fields for what is sent to the API."""

from rest_framework.serializers import ListField


class BoundedList(ListField):
    """The REST framework's own checks a list's length only after all its items, which can take seconds."""

    def run_child_validation(self, data: list) -> list:
        self.run_validators(data)
        return super().run_child_validation(data)
