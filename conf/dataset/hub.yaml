# A Hugging Face dataset. Its train, validation and test splits are used where they have labels.
name: hub
path: null # Its name, as in fancyzhx/dbpedia_14, or a local folder.
subset: null
revision: null
text: null # A column, or several to join, as in [title,content]. Inferred when null, as is the label.
label: null
label_separator: null
merge_labels: true
