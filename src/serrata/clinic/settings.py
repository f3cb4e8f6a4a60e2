"""Django settings. `startup.open_clinic` passes the data directory and URL in the environment."""

import os
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

import dj_database_url
from django.utils.csp import CSP
from tzlocal import get_localzone_name

from serrata.clinic.data_directory import DataDirectory

DATA = DataDirectory(Path(os.environ.get("SERRATA_DATA", "serrata-clinic")).absolute())
DEMO = bool(DATA.metadata and DATA.metadata.demo)
PUBLIC_URL = os.environ.get("SERRATA_PUBLIC_URL", "")
SECRET_KEY = DATA.secret_key_path.read_text() if DATA.secret_key_path.exists() else ""

INSTALLED_APPS = [
    "serrata.clinic",
    "serrata.clinic.export",
    "serrata.clinic.planner",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.forms",
    "axes",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "serrata.clinic.access.NoStoreMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "serrata.clinic.access.LoginMiddleware",
    "serrata.clinic.access.RoleMiddleware",
    "serrata.clinic.conflicts.RefusalMiddleware",
    "axes.middleware.AxesMiddleware",
]
SECURE_CSP = {
    "default-src": [CSP.SELF],
    "img-src": [CSP.SELF, "blob:", "data:"],
    "form-action": [CSP.SELF],
    **{directive: [CSP.NONE] for directive in ("object-src", "base-uri", "frame-ancestors")},
}
ROOT_URLCONF = "serrata.clinic.urls"
FORM_RENDERER = "serrata.clinic.forms.fields.FormRenderer"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": ["django.templatetags.static", "serrata.clinic.templatetags.clinic"],
        },
    }
]

# Synthetic patients must never reach a real clinic's database.
if os.environ.get("DATABASE_URL") and not DEMO:
    DATABASES = {"default": dj_database_url.config(conn_max_age=600, conn_health_checks=True)}
else:
    DATABASES = {
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": str(DATA.database),
            "CONN_MAX_AGE": None,
            "OPTIONS": {
                "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
                "transaction_mode": "IMMEDIATE",
                "timeout": 30,
            },
        }
    }

MEDIA_ROOT = DATA.files
STORAGES = {
    "default": {"BACKEND": "serrata.clinic.storage.DurableStorage"},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
FILE_UPLOAD_PERMISSIONS, FILE_UPLOAD_DIRECTORY_PERMISSIONS = 0o600, 0o700
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True  # Straight from the package, which may be read-only.

AUTH_USER_MODEL = "clinic.User"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
_VALIDATORS = "django.contrib.auth.password_validation"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"{_VALIDATORS}.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": f"{_VALIDATORS}.UserAttributeSimilarityValidator"},
    {"NAME": f"{_VALIDATORS}.CommonPasswordValidator"},
    {"NAME": f"{_VALIDATORS}.NumericPasswordValidator"},
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "login"
LOGIN_REDIRECT_URL = "worklist"
SESSION_COOKIE_AGE = 30 * 60  # Since the last request: ward computers are shared.
SESSION_EXPIRE_AT_BROWSER_CLOSE = True
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"
CSRF_FAILURE_VIEW = "serrata.clinic.conflicts.reject_csrf_failure"
# By name, not address: a whole ward may share one address.
AXES_LOCKOUT_PARAMETERS = ["username"]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_DISABLE_ACCESS_LOG = True  # The audit trail has it.
AXES_USERNAME_CALLABLE = "serrata.clinic.access.get_attempted_username"
AXES_LOCKOUT_TEMPLATE = "clinic/locked.html"
AXES_ENABLE_ADMIN = AXES_VERBOSE = False
SILENCED_SYSTEM_CHECKS = ["axes.W006"]

ALLOWED_HOSTS = ["127.0.0.1", "localhost"]
if PUBLIC_URL:
    ALLOWED_HOSTS.append(urlsplit(PUBLIC_URL).hostname or "")
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = urlsplit(PUBLIC_URL).netloc
    SECURE_HSTS_SECONDS = 365 * 24 * 3600

TIME_ZONE = get_localzone_name() or "UTC"
USE_I18N = False

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"timed": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "timed"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "serrata": {"level": os.environ.get("SERRATA_LOG_LEVEL", "WARNING").upper()},
        **{name: {"level": "ERROR"} for name in ("django.request", "waitress.queue", "axes")},
    },
}
