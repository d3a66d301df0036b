"""Vision-language models: an image is a run of one id in a prompt, and features in a pass.

The id comes from the image's bytes, so whatever is keyed by tokens tells two images apart.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from typing import Any, ClassVar

import numpy as np
import torch
import transformers
from PIL.Image import Image
from torch import Tensor

from .attention import Indices, Packing
from .errors import InputError
from .pictures import FIRST_ID, Pictures

FEATURE_CACHE_BYTES = 256 << 20


class Vision(ABC):
    """The vision tower is never trained, so an image's features hold for every adapter."""

    # The language model's place in the whole model.
    decoder: ClassVar[str]

    def __init__(self, model: Any, processor: Any, most_tokens: int) -> None:
        self.processor = processor
        self.placeholder: int = model.config.image_token_id
        self._model = model.model
        self._pictures = Pictures()
        self._grids: dict[int, tuple[int, int]] = {}
        largest = most_tokens * model.lm_head.weight[0].nbytes
        self._features = lru_cache(max(1, FEATURE_CACHE_BYTES // largest))(self._look)

    def ids(self, url: object) -> list[int]:
        """What takes the place of the chat template's placeholder."""
        picture = self._pictures.add(url)
        if picture not in self._grids:
            try:
                self._grids[picture] = self._grid(self._prepare(self._pictures.open(picture)))
            except ValueError as error:
                raise InputError(f"The model cannot take an image: {error}") from error
        return self._framed([picture] * self._length(picture))

    def without_images(self, prompt: list[int]) -> list[int]:
        """The prompt's other ids, once its images are found to be known and whole."""
        for picture, start, end in _images_in(prompt):
            if picture not in self._grids or end - start != self._length(picture):
                raise InputError(
                    "A prompt holds an unknown image, or part of one. Encode its messages again."
                )
        return [token for token in prompt if token not in self._grids]

    def inputs(self, packing: Packing) -> tuple[Tensor, Tensor]:
        """The pass's embeddings and positions."""
        shown = packing.tokens >= FIRST_ID
        embeddings = self._model.get_input_embeddings()(packing.tokens.masked_fill(shown, self.placeholder))
        for span in packing.spans:
            if max(span.tokens) < FIRST_ID:
                continue
            first, last = len(span.keys) - len(span.tokens), len(span.keys)
            rows = embeddings[span.row : span.row + len(span.tokens)]
            for picture, start, end in _images_in(span.sequence):
                # A pass may begin or end inside an image.
                if (low := max(start, first)) < (high := min(end, last)):
                    rows[low - first : high - first] = self._features(picture)[low - start : high - start]
        return embeddings, self._positions(packing)

    def _length(self, picture: int) -> int:
        height, width = self._grids[picture]
        return height * width

    def _look(self, picture: int) -> Tensor:
        inputs = self._prepare(self._pictures.open(picture)).to(self._model.device)
        with torch.inference_mode(False), torch.no_grad():
            features: Tensor = self._model.get_image_features(**inputs, return_dict=True).pooler_output[0]
        return features

    def _prepare(self, image: Image) -> Any:
        return self.processor(images=[image], return_tensors="pt")

    def _framed(self, ids: list[int]) -> list[int]:
        return ids

    def _positions(self, packing: Packing) -> Tensor:
        return packing.positions[None]

    @abstractmethod
    def _grid(self, inputs: Any) -> tuple[int, int]:
        """The rows and columns of an image's tokens."""


def _images_in(sequence: list[int]) -> Iterator[tuple[int, int, int]]:
    """Each image's id, with the start and end of its run."""
    end = 0
    for token, run in groupby(sequence):
        start, end = end, end + len(list(run))
        if isinstance(token, int) and token >= FIRST_ID:
            yield token, start, end


class SmolVlm(Vision):
    decoder = "model.text_model"

    def __init__(self, model: Any, tokenizer: Any, source: str) -> None:
        processor = transformers.Idefics3ImageProcessorPil.from_pretrained(source, do_image_splitting=False)
        super().__init__(model, processor, model.model.image_seq_len)
        self._edge, self._whole = tokenizer.convert_tokens_to_ids(
            ["<fake_token_around_image>", "<global-img>"]
        )

    def _grid(self, inputs: Any) -> tuple[int, int]:
        return 1, self._model.image_seq_len

    def _framed(self, ids: list[int]) -> list[int]:
        return [self._edge, self._whole, *ids, self._edge]


class QwenVl(Vision):
    decoder = "model.language_model"
    # The model's own limit is 16,384, half of its context.
    MOST_TOKENS = 1280

    def __init__(self, model: Any, tokenizer: Any, source: str) -> None:
        processor = transformers.Qwen2VLImageProcessorPil.from_pretrained(source)
        most_pixels = self.MOST_TOKENS * (processor.patch_size * processor.merge_size) ** 2
        processor.size.longest_edge = min(processor.size.longest_edge, most_pixels)
        super().__init__(model, processor, self.MOST_TOKENS)

    def _grid(self, inputs: Any) -> tuple[int, int]:
        _, height, width = inputs["image_grid_thw"][0].tolist()
        return height // self.processor.merge_size, width // self.processor.merge_size

    def _positions(self, packing: Packing) -> Tensor:
        parts = [self._axes(s.sequence)[:, len(s.keys) - len(s.tokens) : len(s.keys)] for s in packing.spans]
        return torch.from_numpy(np.concatenate(parts, axis=1))[:, None].to(packing.tokens.device)

    def _axes(self, sequence: list[int]) -> Indices:
        """Time, row and column. Text counts up on all three, and goes on from an image's longer side."""
        axes = np.tile(np.arange(len(sequence)), (3, 1))
        for picture, start, end in _images_in(sequence):
            grid = self._grids[picture]
            axes[:, start:end] = axes[0, start] + np.indices((1, *grid)).reshape(3, -1)
            axes[:, end:] -= end - start - max(grid)
        return axes


VISION_FAMILIES: dict[str, type[SmolVlm | QwenVl]] = {"idefics3": SmolVlm, "qwen2_5_vl": QwenVl}
