# A Hugging Face dataset. Its train, validation and test splits are used where they have labels.
name: hub
path: null
subset: null
revision: null
text: null
label: null
label_separator: null
merge_labels: true
