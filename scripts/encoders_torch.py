"""The named encoders in `transformers`, for the reference values and for the benchmark."""

import torch
import transformers

ENCODERS = {
    "whisper-tiny": "openai/whisper-tiny",
    "whisper-base": "openai/whisper-base",
    "whisper-small": "openai/whisper-small",
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "mpnet": "sentence-transformers/all-mpnet-base-v2",
    "multilingual-minilm": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "multilingual-mpnet": "sentence-transformers/paraphrase-multilingual-mpnet-base-v2",
}


def whisper_encoder(source: str, dtype: torch.dtype, seconds: int) -> torch.nn.Module:
    """The library takes only windows that fill its table of positions, so the table is cut."""
    encoder = transformers.WhisperModel.from_pretrained(source, dtype=dtype).encoder
    steps = encoder.config.max_source_positions = 50 * seconds
    encoder.embed_positions = torch.nn.Embedding.from_pretrained(
        encoder.embed_positions.weight[:steps]
    )
    return encoder
