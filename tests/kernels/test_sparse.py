import numpy as np
import pytest
from scipy import sparse

from polarspark.kernels.sparse import from_arrays, from_binary_rows, to_arrays, to_binary_rows

DENSE = np.array([[0, 3, 0], [0, 0, 0], [7, 0, -2], [0, 0, 5]])


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_each_binary_row_holds_its_cells_and_any_slice_reads_back(dtype):
    columns, values = to_binary_rows(sparse.csr_matrix(DENSE), dtype)
    assert columns[2].as_py() == np.array([0, 2], np.int32).tobytes()
    assert values[2].as_py() == np.array([7, -2], dtype).tobytes()
    for rows in (slice(0, 4), slice(1, 2), slice(2, 4)):
        matrix = from_binary_rows(columns[rows], values[rows], 3, dtype)
        assert matrix.toarray().tolist() == DENSE[rows].tolist()


def test_stored_arrays_read_back_unless_a_column_lies_outside():
    arrays = to_arrays(sparse.csr_matrix(DENSE))
    assert from_arrays(arrays, 3).toarray().tolist() == DENSE.tolist()
    with pytest.raises(ValueError, match="indices"):
        from_arrays(arrays, 2)
