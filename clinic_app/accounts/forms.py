from django import forms

from clinic_app.accounts.models import User


class NewUserForm(forms.ModelForm):
    class Meta:
        model = User
        fields = ["username", "name", "role"]
