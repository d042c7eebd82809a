task: "nsvqa_1hop_test_1hop"
tag: "nsvqa_1hop"
dataset_path: json
dataset_kwargs:
  data_files:
    test: ["test_1hop.jsonl"]
test_split: test
output_type: generate_until
doc_to_visual: !function task.doc_to_visual
doc_to_text: !function task.doc_to_text
doc_to_target: answer
process_results: !function task.process_results
generation_kwargs:
  max_new_tokens: 1024
  temperature: 0
  do_sample: false
  # The default stops at the first blank line, which cuts reasoning off before its answer.
  until: ["<|endoftext|>"]
lmms_eval_specific_kwargs:
  default:
    pre_prompt: ""
    post_prompt: "\nAnswer with a single word or number."
metric_list:
  - metric: accuracy
    aggregation: mean
    higher_is_better: true
  - metric: unparsed
    aggregation: mean
    higher_is_better: false
metadata:
  version: 1
