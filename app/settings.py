"""Every setting of the service. Each is also a NEARWORD_* environment variable."""

from pathlib import Path
from typing import Any

from pydantic import Field, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="NEARWORD_", env_ignore_empty=True)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    data_dir: Path = Path("nearword-data")
    workers: int = Field(1, ge=0)
    api_processes: int = Field(1, ge=1)
    demo: bool = False

    database_url: str | None = None
    database_password_file: Path | None = None
    owner_key: str | None = None  # makes the server private to the process that started it
    first_key_file: Path | None = None
    storage_url: str | None = None

    max_upload_bytes: int = Field(100 << 30, ge=1)
    max_decompressed_bytes: int = Field(1 << 40, ge=1)
    cache_bytes: int = Field(20 << 30, ge=0)
    open_models: int = Field(16, ge=1)

    checkpoint_seconds: float = Field(60, gt=0)
    worker_timeout_seconds: float = Field(15, gt=0)
    max_attempts: int = Field(3, ge=1)

    @field_validator("port", mode="before")
    @classmethod
    def _not_a_service_link(cls, port: Any) -> Any:
        """Take the default in place of a port that is a URL.

        For a Service named nearword, Kubernetes sets NEARWORD_PORT=tcp://10.0.0.1:80 in every pod.
        """
        return cls.model_fields["port"].default if str(port).startswith("tcp://") else port

    def as_environment(self) -> dict[str, str]:
        """Spell the settings as variables, for a child process."""
        values = self.model_dump(mode="json", exclude_none=True)
        return {f"NEARWORD_{name.upper()}": str(value) for name, value in values.items()}
