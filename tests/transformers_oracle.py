"""What transformers makes of some photos and texts. It is a script, so PyTorch may be in another environment.

Arguments: a JSON file with the request, and the .npz file to write.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import snapshot_download
from PIL import Image
from transformers import AutoImageProcessor, AutoModel, AutoTokenizer


def model_folder(model, scratch):
    """The weights that regionseek has, beside the settings from the hub, so that they are not fetched twice."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    settings = Path(snapshot_download(model["name"], revision=model["revision"], allow_patterns="*.json"))
    for path in settings.glob("*.json"):
        (folder / path.name).symlink_to(path)
    (folder / "model.safetensors").symlink_to(model["weights"])
    return folder


def dinov2(folder, photos, sizes):
    processor = AutoImageProcessor.from_pretrained(folder, do_resize=False, do_center_crop=False)
    model = AutoModel.from_pretrained(folder, attn_implementation="eager")
    for size in sizes:
        squares = [photo.resize((size, size)) for photo in photos]
        output = model(**processor(squares, return_tensors="pt"), output_attentions=True)
        yield f"dinov2_tokens_{size}", output.last_hidden_state
        yield f"dinov2_attention_{size}", output.attentions[-1][:, :, 0].mean(1)


def siglip2(folder, photos, texts):
    model, tokeniser = AutoModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    output = model.vision_model(**AutoImageProcessor.from_pretrained(folder)(photos, return_tensors="pt"))
    yield "whole", output.pooler_output
    yield "patches", torch.stack([model.vision_model.head(tokens[:, None]) for tokens in output.last_hidden_state])
    lower_case = [text.lower() for text in texts]
    tokens = tokeniser(lower_case, padding="max_length", max_length=64, truncation=True, return_tensors="pt").input_ids
    yield "tokens", tokens
    yield "words", model.text_model(tokens).pooler_output
    yield "logit", torch.cat([model.logit_scale.exp(), model.logit_bias])


def main():
    request = json.loads(Path(sys.argv[1]).read_text("utf-8"))
    photos = [Image.open(path) for path in request["photos"]]
    with tempfile.TemporaryDirectory() as scratch, torch.inference_mode():
        results = dict(dinov2(model_folder(request["dinov2"], scratch), photos, request["sizes"]))
        results |= siglip2(model_folder(request["siglip2"], scratch), photos, request["texts"])
        np.savez(sys.argv[2], **{name: values.numpy() for name, values in results.items()})


if __name__ == "__main__":
    main()
