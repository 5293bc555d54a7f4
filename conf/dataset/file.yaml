name: file
path: null
test_path: null # Without one, test rows are held out of `path`.
text: null # A column's name, or its number from 1. Found when null, as are the next two.
label: null
encoding: null
