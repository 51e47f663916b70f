from collections.abc import Callable

version: str

class Error(RuntimeError): ...
class PipelineError(Error, ValueError): ...

class Reader:
    def next_batch(self) -> tuple[object, object] | None: ...

class Query:
    def __init__(
        self,
        text: str,
        tables: dict[str, tuple[Callable[[], object], int | None]],
        results: dict[str, Query],
        parameters: dict[str, tuple[str, str]],
        memory_limit: str | None,
        spill_dir: str,
        batch_size: int | None,
        shard: tuple[int, int],
        share: str | None,
    ) -> None: ...
    def schema(self) -> object: ...
    def open(self) -> Reader: ...
    def stream(self) -> object: ...
    def write(
        self,
        uri: str,
        format: str | None,
        mode: str,
        partition_by: list[str],
        compression: str,
        max_rows_per_file: int | None,
        target_file_size: str | None,
    ) -> tuple[int, int, int]: ...
    def explain(self, analyze: bool) -> str: ...
    def shares(self, count: int | None) -> list[str]: ...

def set_threads(threads: int) -> None: ...
def shut_down() -> None: ...
