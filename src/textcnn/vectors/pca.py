"""Principal component analysis, with signs that are the same on every machine."""

import numpy as np

from textcnn.runtime.errors import require


class PCA:
    def __init__(self, vectors: np.ndarray, dim: int) -> None:
        width = vectors.shape[1]
        require(dim <= width, f"This encoder has {width} dimensions: set embedding.dim to at most that.")
        mean = vectors.mean(0)
        centred = vectors - mean
        _, eigenvectors = np.linalg.eigh((centred.T @ centred).astype(np.float64))
        axes = eigenvectors[:, ::-1][:, :dim]  # [width, dim], by falling variance
        # An eigenvector's sign varies with the LAPACK build, so make its largest component positive.
        largest = axes[np.abs(axes).argmax(0), np.arange(dim)]
        self._axes = (axes * np.sign(largest)).astype(np.float32)
        self._mean = mean.astype(np.float32)

    def transform(self, vectors: np.ndarray) -> np.ndarray:
        return (vectors - self._mean) @ self._axes
