"""Writes small random encoders, and what `transformers` makes of them and of the real ones."""

import json
from pathlib import Path

import numpy as np
import torch
import transformers
from encoders_torch import ENCODERS, whisper_encoder
from numpy.typing import NDArray
from safetensors.torch import save_file
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

TESTS = Path(__file__).parent.parent / "crates/moodnet-encoders/tests"
RATE = 16_000
WORDS = (
    "[PAD] [UNK] [CLS] [SEP] , you and i sleep in the breeze fight fire we do now rain ##s ##ing"
)
TEXTS = [
    "You and I sleep in the rain",
    "fight the fires, we do, " * 12 + "now",
    "Mes larmes coulent \u2026 y el sol se apagó",
    "夜空の星が泣いている, 我的心很快乐 ♪ ﬁn",
]
KEPT_VALUES = 48


def signal(seconds: int) -> NDArray[np.float32]:
    """Chords that swell, over a sweep that reaches every band. The tests make the same."""
    time = np.arange(seconds * RATE) / RATE
    chord = sum(np.sin(2 * np.pi * hz * time) for hz in (220, 277, 330, 1320))
    sweep = np.sin(2 * np.pi * 3900 * (time % 1) ** 2)
    return np.asarray(0.04 * chord * (1 + np.sin(7 * time)) + 0.05 * sweep, dtype=np.float32)


def sample(values: torch.Tensor) -> list[float]:
    flat = values.flatten()
    kept = flat[torch.arange(KEPT_VALUES) * len(flat) // KEPT_VALUES]
    return [float(f"{value:.6g}") for value in kept]


def heard(source: str, seconds: int) -> dict[str, object]:
    encoder = whisper_encoder(source, torch.float32, seconds)
    extractor = transformers.WhisperFeatureExtractor(chunk_length=seconds)
    mel = extractor(signal(seconds), sampling_rate=RATE, return_tensors="pt").input_features
    states = encoder(mel, output_hidden_states=True).hidden_states
    means = torch.stack(states[:-1]).mean(2)
    return {"seconds": seconds, "means": sample(means), "last": sample(states[-1])}


def read(
    source: str, tokenizer: transformers.PreTrainedTokenizerBase, text: str
) -> dict[str, object]:
    model = transformers.AutoModel.from_pretrained(source, dtype=torch.float32)
    tokens = tokenizer(text)["input_ids"]
    states = model(torch.tensor([tokens]), output_hidden_states=True).hidden_states
    return {"text": text, "tokens": tokens[1:-1], "means": sample(torch.stack(states[1:]).mean(2))}


def save(name: str, model: transformers.PreTrainedModel, prefix: str, dtype: torch.dtype) -> str:
    folder = TESTS / "fixtures" / name
    folder.mkdir(parents=True, exist_ok=True)
    weights = {
        prefix + key: (tensor + 0.2 * torch.randn_like(tensor)).to(dtype)
        for key, tensor in model.state_dict().items()
        if not key.startswith(("decoder", "pooler"))
    }
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    (folder / "config.json").write_text(json.dumps(model.config.to_diff_dict()) + "\n")
    return str(folder)


def small_whisper() -> list[dict[str, object]]:
    config = transformers.WhisperConfig(
        d_model=16,
        encoder_layers=2,
        encoder_attention_heads=2,
        encoder_ffn_dim=24,
        max_source_positions=400,
        decoder_layers=0,
    )
    folder = save("whisper", transformers.WhisperModel(config), "model.", torch.float16)
    return [heard(folder, seconds) for seconds in (3, 8)]


def small_text(family: str, dtype: torch.dtype) -> list[dict[str, object]]:
    # RoBERTa and MPNet pad with token 1, which must not be the unknown word.
    words = WORDS.split() if family == "bert" else ["[UNK]", "[PAD]", *WORDS.split()[2:]]
    vocabulary = {word: index for index, word in enumerate(words)}
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    config = transformers.AutoConfig.for_model(
        family,
        vocab_size=len(words),
        hidden_size=16,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=24,
        max_position_embeddings=130,
    )
    folder = save(family, transformers.AutoModel.from_config(config), "", dtype)
    tokenizer.save(f"{folder}/tokenizer.json", pretty=False)
    return [read(folder, lambda text: {"input_ids": tokenizer.encode(text).ids}, t) for t in TEXTS]


def real(repository: str) -> list[dict[str, object]]:
    if "whisper" in repository:
        return [heard(repository, seconds) for seconds in (5, 30)]
    tokenizer = transformers.AutoTokenizer.from_pretrained(repository)
    return [read(repository, tokenizer, text) for text in TEXTS]


if __name__ == "__main__":
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    families = {"bert": torch.float32, "xlm-roberta": torch.bfloat16, "mpnet": torch.float16}
    cases = {
        "transformers": transformers.__version__,
        "small": {
            "whisper": small_whisper(),
            **{family: small_text(family, dtype) for family, dtype in families.items()},
        },
        "real": {name: real(repository) for name, repository in ENCODERS.items()},
    }
    (TESTS / "reference").mkdir(exist_ok=True)
    (TESTS / "reference/transformers.json").write_text(json.dumps(cases) + "\n")
