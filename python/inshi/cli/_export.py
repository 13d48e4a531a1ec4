"""`inshi export`"""

from typing import TYPE_CHECKING

import click

from inshi.cli._options import model_argument

if TYPE_CHECKING:
    from onnx import TypeProto


@click.command()
@model_argument
@click.argument("file", required=False, type=click.Path(dir_okay=False))
@click.option("--onnx", is_flag=True, help="Write ONNX.")
@click.option("--out", type=click.Path(dir_okay=False), help="The same as FILE.")
@click.option("--sparse", is_flag=True, help="Take sparse rows, whatever the model was fitted on.")
@click.option("--offset", is_flag=True, help="Add an input that is added to the score.")
def export(
    model_path: str, file: str | None, onnx: bool, out: str | None, sparse: bool, offset: bool
) -> None:
    """Write a saved MODEL, which is an FM, an FFM or a linear model, to FILE for other runtimes.

    The graph's output is the column "prediction" of `inshi predict`. A message lists its inputs:
    named columns where ONNX can encode them, and otherwise rows of numbers.
    """
    if not onnx or bool(file) == bool(out):
        raise click.UsageError("pass the format and one file, as in --onnx --out model.onnx")
    from inshi import load, to_onnx
    from inshi.io import check_output_path, open_atomic

    output_path = out or file
    check_output_path(output_path, [model_path])
    exported = to_onnx(load(model_path, mmap=True), sparse=sparse, offset=offset)
    with open_atomic(output_path) as output_file:
        output_file.write(exported.SerializeToString())
    click.echo(f"Wrote {output_path}. {exported.doc_string}", err=True)
    for direction, tensors in (("input", exported.graph.input), ("output", exported.graph.output)):
        for tensor in tensors:
            tensor_type = _format_tensor_type(tensor.type.tensor_type)
            click.echo(f"  {direction:<8}{tensor.name}: {tensor_type}", err=True)


def _format_tensor_type(tensor_type: TypeProto.Tensor) -> str:
    from onnx import TensorProto

    shape = ", ".join(size.dim_param or str(size.dim_value) for size in tensor_type.shape.dim)
    return f"{TensorProto.DataType.Name(tensor_type.elem_type).lower()} [{shape}]"
