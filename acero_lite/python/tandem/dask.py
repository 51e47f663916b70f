"""Runs a row-wise pipeline across a Dask cluster. Needs `dask[dataframe]` and pyarrow."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import dask.dataframe
import pandas
import pyarrow

import tandem


def query(
    pipeline: str,
    *,
    params: Mapping[str, tandem.Parameter | None] | None = None,
    npartitions: int | None = None,
    memory_limit: int | str | None = None,
) -> Any:
    """A Dask DataFrame whose partitions are the pipeline's result on even shares of the files.

    The dataset is listed once, here. Stages that need all the rows are refused: do those in Dask.
    """
    shares = tandem._prepare(pipeline, params=params).shares(npartitions)
    schema = tandem.Result(tandem._prepare(pipeline, params=params, share=shares[0])).schema
    run = partial(_run_share, pipeline, params, memory_limit)
    return dask.dataframe.from_map(run, shares, meta=_frame(schema.empty_table()), label="tandem")


def _run_share(
    pipeline: str,
    params: Mapping[str, tandem.Parameter | None] | None,
    memory_limit: int | str | None,
    share: str,
) -> Any:
    native = tandem._prepare(pipeline, params=params, memory_limit=memory_limit, share=share)
    return _frame(pyarrow.table(tandem.Result(native)))


def _frame(table: Any) -> Any:
    # Arrow's own types stay the same from share to share, whether or not one has nulls.
    return table.to_pandas(types_mapper=pandas.ArrowDtype)
