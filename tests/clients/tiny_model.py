"""Writes a model for llama.cpp that answers anything with one word, again and again.
    tiny_model.py FILE WORD"""
import sys

import gguf
import numpy

WIDTH = 32
path, word = sys.argv[1:]
tokens = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256)), f"\u2581{word}"]
kinds = gguf.TokenType

model = gguf.GGUFWriter(path, "llama")
model.add_context_length(16384)
model.add_embedding_length(WIDTH)
model.add_feed_forward_length(WIDTH)
model.add_block_count(1)
model.add_head_count(1)
model.add_layer_norm_rms_eps(1e-5)
model.add_tokenizer_model("llama")
model.add_token_list(tokens)
model.add_token_scores([0.0] * len(tokens))
model.add_token_types([kinds.UNKNOWN, *[kinds.CONTROL] * 2, *[kinds.BYTE] * 256, kinds.NORMAL])

# The block adds nothing, and only the last token's row of the output is not zero.
output = numpy.zeros((len(tokens), WIDTH), numpy.float32)
output[-1] = 1
model.add_tensor("token_embd.weight", numpy.ones_like(output))
model.add_tensor("output.weight", output)
for name in "output_norm", "blk.0.attn_norm", "blk.0.ffn_norm":
    model.add_tensor(f"{name}.weight", numpy.ones(WIDTH, numpy.float32))
for name in "attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down":
    model.add_tensor(f"blk.0.{name}.weight", numpy.zeros((WIDTH, WIDTH), numpy.float32))
model.write_header_to_file()
model.write_kv_data_to_file()
model.write_tensors_to_file()
model.close()
