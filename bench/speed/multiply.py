"""Prints the operations a second of a large matrix multiplication: multiply.py DEVICE PRECISION."""

import statistics
import sys
import time

import torch

SIZE = 2048
matrix = torch.randn(SIZE, SIZE, device=sys.argv[1], dtype=getattr(torch, sys.argv[2]))
product = torch.empty_like(matrix)
seconds = []
for _ in range(21):
    start = time.perf_counter()
    # Reading a number waits for a GPU to finish.
    torch.mm(matrix, matrix, out=product)[0, 0].item()
    seconds.append(time.perf_counter() - start)
print(2 * SIZE**3 / statistics.median(seconds))
