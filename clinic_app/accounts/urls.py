from django.urls import include, path

from clinic_app.accounts import views
from clinic_app.accounts.access import public

app_name = "accounts"
urlpatterns = [
    path("sign-in/", public(views.SignIn.as_view()), name="sign-in"),
    path("sign-out/", views.sign_out, name="sign-out"),
    path("account/", views.account, name="account"),
    path("account/token/", views.token, name="token"),
    path("users/", views.users, name="users"),
    path("users/<int:pk>/password/", views.reset_password, name="reset-password"),
    path("users/<int:pk>/active/", views.set_active, name="set-active"),
    path("audit/", include("clinic_app.accounts.trail.urls")),
]
