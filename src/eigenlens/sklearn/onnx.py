"""For skl2onnx, which finds converters by exact class, and else asks the estimator for its own."""

from typing import Any

import numpy as np

from eigenlens.sklearn.attributes import score_weights


def calculate_shape(operator: Any) -> None:
    from skl2onnx.common.data_types import DoubleTensorType, FloatTensorType

    (rows,) = operator.inputs
    kind = DoubleTensorType if isinstance(rows.type, DoubleTensorType) else FloatTensorType
    width = len(operator.raw_operator.components_)
    operator.outputs[0].type = kind([rows.get_first_dimension(), width])


def convert(scope: Any, operator: Any, container: Any) -> None:
    """The scores are (X - mean) W."""
    from skl2onnx.algebra.onnx_ops import OnnxCast, OnnxMatMul, OnnxSub
    from skl2onnx.common.data_types import guess_numpy_type, guess_proto_type

    estimator, (rows,), (scores,) = operator.raw_operator, operator.inputs, operator.outputs
    dtype, version = guess_numpy_type(scores.type), container.target_opset
    floats = OnnxCast(rows, to=guess_proto_type(scores.type), op_version=version)
    centred = OnnxSub(floats, np.asarray(estimator.mean_, dtype), op_version=version)
    weights = score_weights(estimator).astype(dtype)
    OnnxMatMul(centred, weights, op_version=version, output_names=[scores]).add_to(scope, container)
