"""Makes tests/stored/pytorch: tiny random models as PyTorch saves them, with the logits that `transformers` gives."""

import copy
import json
import shutil
from pathlib import Path

import torch
import transformers
from peft import LoraConfig, get_peft_model
from safetensors.torch import save_file
from tokenizers import BertWordPieceTokenizer, ByteLevelBPETokenizer

OUT = Path(__file__).with_suffix("")
TEXT = [
    "system: Hi, how was your weekend? user: It was good. I took my dog for a long walk by the lake.",
    "buyer hello: Is the bike for sale? seller offer: Yes, I can do $ for it. buyer agree: deal, thanks!",
    "ask tell counter push check yes no refuse quit 50 60 70 80 90 100 the cat likes rain and coffee",
]
CHAT = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": " Hi, how was your weekend?\n"},
    {"role": "assistant", "content": "It was good."},
    {"role": "user", "content": "Name 2 things to do in 北京 for $15."},
]
TEMPLATE = """{% for message in messages %}
    {% if message['role'] not in ('system', 'user', 'assistant') %}{{ raise_exception('bad role') }}{% endif %}
{{ '<|im_start|>' + message.role + '\\n' + message.content.strip() + eos_token }}
{% endfor %}
{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"""
SIZES = {"hidden_size": 16, "intermediate_size": 24, "num_attention_heads": 2, "max_position_embeddings": 130}


def scrambled(model: torch.nn.Module) -> torch.nn.Module:
    """Large weights and uneven norms, so that a wrong detail shows in the logits."""
    for name, parameter in model.named_parameters():
        is_gain = "norm" in name.lower() and name.endswith("weight")
        parameter.data = 0.3 * torch.randn_like(parameter) + float(is_gain)
    return model.eval()


def expect(model: torch.nn.Module, folder: Path) -> None:
    input_ids = torch.randint(5, 100, (1, 21))
    with torch.no_grad():
        save_file({"input_ids": input_ids, "logits": model(input_ids).logits}, folder / "expected.safetensors")


def roberta() -> None:
    """A hub folder, and a PEFT adapter for it."""
    tokenizer = ByteLevelBPETokenizer()
    tokenizer.train_from_iterator(TEXT, 400, 1, special_tokens=["<s>", "<pad>", "</s>", "<unk>", "<mask>"])
    config = transformers.RobertaConfig(vocab_size=tokenizer.get_vocab_size(), num_hidden_layers=2, **SIZES)
    model = scrambled(transformers.RobertaForMaskedLM(config))
    model.save_pretrained(OUT / "roberta")
    tokenizer.save(str(OUT / "roberta/tokenizer.json"), pretty=False)
    expect(model, OUT / "roberta")

    settings = LoraConfig(r=3, lora_alpha=7, target_modules=["query", "dense"], init_lora_weights=False)
    adapted = get_peft_model(model, settings).eval()
    adapted.save_pretrained(OUT / "adapter")
    (OUT / "adapter/README.md").unlink()
    expect(adapted, OUT / "adapter")


def bert() -> None:
    """A bf16 state dict from under DistributedDataParallel."""
    tokenizer = BertWordPieceTokenizer()
    tokenizer.train_from_iterator(TEXT, 200, 1)
    config = transformers.BertConfig(vocab_size=tokenizer.get_vocab_size(), num_hidden_layers=2, **SIZES)
    model = scrambled(transformers.BertForMaskedLM(config)).bfloat16()
    config.save_pretrained(OUT / "bert")
    tokenizer.save(str(OUT / "bert/tokenizer.json"), pretty=False)
    torch.save({f"module.{name}": it for name, it in model.state_dict().items()}, OUT / "bert/pytorch_model.bin")
    expect(model.float(), OUT / "bert")


def modernbert() -> None:
    """A training checkpoint of a compiled model, whose moving average is the one to export."""
    ids = dict.fromkeys(["pad_token_id", "bos_token_id", "eos_token_id", "cls_token_id", "sep_token_id"], 0)
    config = transformers.ModernBertConfig(vocab_size=100, num_hidden_layers=4, local_attention=6, **SIZES, **ids)
    average = scrambled(transformers.ModernBertForMaskedLM(config))
    live = {f"_orig_mod.{name}": it for name, it in scrambled(copy.deepcopy(average)).state_dict().items()}
    config.save_pretrained(OUT / "modernbert")
    torch.save({"model": live, "ema": average.state_dict(), "step": 7}, OUT / "modernbert/checkpoint.pth")
    expect(average, OUT / "modernbert")


def q_network() -> None:
    """The layout in docs/export.md, and its Q for one state and preference."""
    shapes = {"state": (56, 8), "projector": (8, 8), "preference": (3, 8), "joint": (8, 8), "value": (8, 3)}
    net = torch.nn.ModuleDict({name: torch.nn.Linear(*it) for name, it in (shapes | {"advantage": (8, 87)}).items()})
    state, preference = torch.linspace(-1, 1, 56), torch.tensor([0.5, 0.2, 0.3])
    hidden = (net["projector"](net["state"](state).relu()) + net["preference"](preference)).relu()
    hidden = net["joint"](hidden).relu()
    q = net["advantage"](hidden).view(29, 3) + net["value"](hidden)
    (OUT / "qnet").mkdir()
    torch.save(net.state_dict(), OUT / "qnet/policy.pt")
    (OUT / "qnet/expected.json").write_text(json.dumps([round(it, 6) for it in q.flatten().tolist()]) + "\n")


def classifiers() -> None:
    """Classifiers with a vocabulary and no tokenizer.json, and their probabilities for a text."""
    torch.manual_seed(1)
    distilled = {"dim": 16, "hidden_dim": 24, "n_heads": 2, "n_layers": 2, "max_position_embeddings": 130}
    for kind in ["roberta", "bert", "distilbert"]:
        folder = OUT / f"{kind}-classifier"
        is_bytes = kind == "roberta"
        tokenizer = ByteLevelBPETokenizer() if is_bytes else BertWordPieceTokenizer()
        controls = {"special_tokens": ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]} if is_bytes else {}
        tokenizer.train_from_iterator(TEXT, 300 if is_bytes else 150, 1, **controls)
        sizes = distilled if kind == "distilbert" else SIZES | {"num_hidden_layers": 2}
        labels = dict(enumerate(["NEGATIVE", "NEUTRAL", "POSITIVE"]))
        config = transformers.AutoConfig.for_model(
            kind, vocab_size=tokenizer.get_vocab_size(), id2label=labels, **sizes
        )
        model = scrambled(transformers.AutoModelForSequenceClassification.from_config(config))
        model.save_pretrained(folder)
        tokenizer.save_model(str(folder))
        text = "Yes, I took my Dog for coffee!"
        with torch.no_grad():
            logits = model(**transformers.AutoTokenizer.from_pretrained(folder)(text, return_tensors="pt")).logits
        (folder / "expected.json").write_text(json.dumps([text, logits.softmax(1)[0].tolist()]) + "\n")


def chat(model: transformers.PreTrainedModel, tokenizer: transformers.PreTrainedTokenizerBase, file: Path) -> None:
    """The prompt for CHAT, the first logits after it, and its greedy continuation."""
    inputs = tokenizer.apply_chat_template(CHAT, add_generation_prompt=True, return_tensors="pt", return_dict=True)
    prompt = inputs["input_ids"]
    with torch.no_grad():
        logits = model(prompt).logits[0, -1, :200]
        greedy = model.generate(prompt, do_sample=False, max_new_tokens=24)[0, prompt.shape[1] :]
    expected = {"chat": CHAT, "prompt": prompt[0].tolist(), "greedy": greedy.tolist(), "text": tokenizer.decode(greedy)}
    file.write_text(json.dumps(expected | {"logits": [round(it, 5) for it in logits.tolist()]}) + "\n")


def causal() -> None:
    """A Llama 3 with wide heads and a Qwen2 with spare rows, each with a chat template. And the real SmolLM2."""
    torch.manual_seed(2)
    trained = ByteLevelBPETokenizer()
    trained.train_from_iterator(TEXT, 400, 1, special_tokens=["<|endoftext|>", "<|im_start|>", "<|im_end|>"])
    bpe = json.loads(trained.to_str())["model"]
    rope = {"rope_type": "llama3", "rope_theta": 500.0, "factor": 8.0, "original_max_position_embeddings": 32}
    kinds: dict[str, dict[str, object]] = {
        "llama": {"head_dim": 8, "rope_parameters": rope | {"low_freq_factor": 1.0, "high_freq_factor": 4.0}},
        "qwen2": {"tie_word_embeddings": True},
    }
    for kind, own in kinds.items():
        tokenizer = transformers.Qwen2Tokenizer(
            vocab=bpe["vocab"],
            merges=[tuple(it) for it in bpe["merges"]],
            eos_token="<|im_end|>",
            extra_special_tokens=["<|im_start|>"],
            chat_template=TEMPLATE,
        )
        sizes = SIZES | {"num_attention_heads": 4, "num_key_value_heads": 2, "max_position_embeddings": 512}
        config = transformers.AutoConfig.for_model(
            kind, vocab_size=len(tokenizer) + 3, num_hidden_layers=2, eos_token_id=2, **sizes, **own
        )
        model = scrambled(transformers.AutoModelForCausalLM.from_config(config))
        model.save_pretrained(OUT / kind)
        tokenizer.save_pretrained(OUT / kind)
        tokenizer.backend_tokenizer.save(str(OUT / kind / "tokenizer.json"), pretty=False)
        expect(model, OUT / kind)
        chat(model, tokenizer, OUT / kind / "expected.json")
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    chat(model, transformers.AutoTokenizer.from_pretrained(name), OUT / "smollm2.json")


def ppo() -> None:
    """GAE by its defining sum, and PPO's losses and their gradients, for replies of 3, 1 and 5 tokens."""
    torch.manual_seed(3)
    replies, (kl, gamma, lam, clip) = [(3, 0.7), (1, -0.4), (5, 0.2)], (0.1, 0.9, 0.8, 0.2)
    old, reference, old_values = -torch.rand(9), -torch.rand(9), torch.randn(9)
    parts, lengths = [], [length for length, _ in replies]
    for (n, reward), paid, value in zip(
        replies, (kl * (reference - old)).split(lengths), old_values.split(lengths), strict=True
    ):
        deltas = paid + reward * (torch.arange(n) == n - 1) + gamma * torch.cat([value[1:], torch.zeros(1)]) - value
        parts.append(torch.triu((gamma * lam) ** (torch.arange(n)[None] - torch.arange(n)[:, None])) @ deltas)
    advantages = torch.cat(parts)
    new, values = (old + 0.4 * torch.randn(9)).requires_grad_(), torch.randn(9)
    ratio = (new - old).exp()
    policy = torch.maximum(-advantages * ratio, -advantages * ratio.clamp(1 - clip, 1 + clip)).sum()
    policy.backward()
    losses = torch.stack([policy, (values - advantages - old_values).square().sum()])
    tensors = {"old": old, "reference": reference, "old_values": old_values, "new": new, "values": values}
    tensors |= {"advantages": advantages, "losses": losses, "gradient": new.grad}
    (OUT / "ppo.json").write_text(json.dumps({name: it.tolist() for name, it in tensors.items()}) + "\n")


if __name__ == "__main__":
    shutil.rmtree(OUT, ignore_errors=True)
    torch.manual_seed(0)
    for make in (roberta, bert, modernbert, q_network, classifiers, causal, ppo):
        make()
