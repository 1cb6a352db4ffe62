"""Settings, read from TREESERVE_* variables."""

from pydantic import Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict
from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError

from service.machine import usable_cpus, usable_memory


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="TREESERVE_", env_ignore_empty=True)

    database_url: str = Field(default="sqlite:///treeserve.db", repr=False)
    admin_key: SecretStr | None = None
    threads: int = Field(default_factory=usable_cpus, ge=1, le=1024)
    lease_seconds: float = Field(default=15, ge=1, le=3600)
    max_upload_bytes: int = Field(default=2 * 2**30, ge=1)
    model_cache_bytes: int = Field(default=2**30, ge=1)
    max_imports: int = Field(default=2, ge=1)
    max_queued_jobs: int = Field(default=10_000, ge=1)
    max_job_seconds: float = Field(default=24 * 3600, gt=0)
    max_job_memory_bytes: int = Field(default_factory=lambda: usable_memory() * 3 // 4, ge=1)
    dask_scheduler: str | None = None
    dask_timeout_seconds: float = Field(default=60, ge=1, le=86_400)

    @field_validator("admin_key")
    @classmethod
    def _fit_a_header(cls, key: SecretStr | None) -> SecretStr | None:
        if key and not all("!" <= character <= "~" for character in key.get_secret_value()):
            raise ValueError("use printable ASCII without spaces, as `openssl rand -hex 32` gives")
        return key

    @field_validator("database_url")
    @classmethod
    def _name_the_driver(cls, text: str) -> str:
        remedy = "use sqlite:///FILE or postgresql://USER:PASSWORD@HOST/DATABASE"
        try:
            url = make_url(text)
        except (ArgumentError, ValueError):
            raise ValueError(f"this is not a URL; {remedy}") from None
        if url.drivername in ("postgres", "postgresql", "postgresql+psycopg"):
            return url.set(drivername="postgresql+psycopg").render_as_string(hide_password=False)
        # The API and the worker are separate processes, so they cannot share a database in memory.
        if url.drivername != "sqlite" or url.database in (None, "", ":memory:"):
            raise ValueError(remedy)
        return text
