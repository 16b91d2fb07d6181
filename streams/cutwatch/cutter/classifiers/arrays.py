"""Arrays in a model, which are stored as plain lists of numbers."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator

_AS_LIST = PlainSerializer(lambda values: values.tolist())
Array = Annotated[NDArray[np.float64], PlainValidator(lambda v: np.array(v, float)), _AS_LIST]
Indices = Annotated[NDArray[np.int64], PlainValidator(lambda v: np.array(v, np.int64)), _AS_LIST]
