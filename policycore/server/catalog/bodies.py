"""The bodies of the API's writes."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StrictBool, model_validator


class Body(BaseModel):
    """A field that we would not keep is refused: it might be a mask, or matter as much."""

    model_config = ConfigDict(extra="allow")
    passed_over: ClassVar[tuple[str, ...]] = ()  # those that follow from others, or from the data

    @model_validator(mode="after")
    def _refuse_the_rest(self) -> Self:
        for key, value in (self.model_extra or {}).items():
            if value not in (None, "", "{}", [], {}) and key not in self.passed_over:
                raise ValueError(f"this server does not keep `{key[:80]}`")
        return self


class Named(Body):
    name: str
    comment: str | None = None


class InSchema(Named):
    catalog_name: str
    schema_name: str


class NewCatalog(Named):
    storage_root: str | None = None


class NewSchema(NewCatalog):
    catalog_name: str


class Column(Named):
    passed_over = (
        *("type_name", "type_json", "type_precision", "type_scale", "type_interval_type"),
        *("nullable", "partition_index", "parameter_mode", "parameter_type"),
    )
    type_text: str
    position: int | None = None


class NewTable(InSchema):
    passed_over = ("view_dependencies",)
    table_type: Literal["MANAGED", "EXTERNAL", "VIEW"]
    data_source_format: (
        Literal["DELTA", "ICEBERG", "CSV", "JSON", "AVRO", "PARQUET", "ORC", "TEXT"] | None
    ) = None
    storage_location: str | None = None
    columns: list[Column] | None = None
    view_definition: str | None = None


class NewVolume(InSchema):
    volume_type: Literal["MANAGED", "EXTERNAL"]
    storage_location: str | None = None


class Parameter(Column):
    parameter_default: str | None = None


class Parameters(Body):
    parameters: list[Parameter] | None = None


class Function(InSchema):
    passed_over = (
        *("data_type", "parameter_style", "is_deterministic", "sql_data_access", "is_null_call"),
        *("specific_name", "routine_dependencies"),
    )
    input_params: Parameters | None = None
    return_params: Parameters | None = None
    full_data_type: str
    routine_body: Literal["SQL", "EXTERNAL"] = "SQL"
    external_language: Annotated[str, Field(pattern="(?i)^(python|sql)$")] | None = None
    routine_definition: str
    security_type: Literal["DEFINER"] = "DEFINER"


class NewFunction(Body):
    function_info: Function


class NewLocation(Named):
    passed_over = ("skip_validation",)
    url: str
    credential_name: str
    read_only: StrictBool | None = None


class Update(Body):
    """Each field that is left out stays as it is."""

    passed_over = ("skip_validation", "force")
    comment: str | None = None
    owner: str | None = None
    new_name: str | None = None
    isolation_mode: (
        Literal["OPEN", "ISOLATED", "ISOLATION_MODE_OPEN", "ISOLATION_MODE_ISOLATED"] | None
    ) = None
    url: str | None = None
    credential_name: str | None = None
    read_only: StrictBool | None = None
