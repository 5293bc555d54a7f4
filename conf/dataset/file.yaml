name: file
path: null
validation_path: null # Without these two, their rows are held out of `path`.
test_path: null
text: null # A column's name or its number from 1, or several to join: [title,body]. Inferred when null.
label: null # Likewise. Several are columns of 0 and 1, one for each label.
label_separator: null # The separator between the labels of a row. Inferred when null; `none` keeps labels whole.
merge_labels: true # Labels that differ only in case, width, spacing or a final .0 are one class.
group: null # Rows with the same value in this column stay on one side of every split.
time: null # Test on the latest rows by this column.
weight: null # A column of numbers: how much each row counts in training.
encoding: null # These five are inferred when null.
separator: null
quoting: null # Whether quote marks enclose cells. If false, they are text.
header: null
sheet: null
