# @package _global_
# No recipe: the defaults of every group, which need no download.
