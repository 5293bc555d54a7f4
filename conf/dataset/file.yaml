name: file
path: null
validation_path: null # Without these two, their rows are held out of `path`.
test_path: null
text: null # A column's name or its number from 1, or several to join: [title,body]. Found when null.
label: null # Likewise. Several are columns of 0 and 1, one for each label.
label_separator: null # What parts the labels of a row that has several. Found when null; `none` turns that off.
group: null # Rows with the same value in this column stay on one side of every split.
time: null # Test on the latest rows by this column.
encoding: null # These four are found when null.
separator: null
header: null
sheet: null
