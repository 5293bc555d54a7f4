"""Words that augmentation leaves alone: a thesaurus lists them in senses that nobody means."""

_NEGATIONS = """
    no not non nor neither never none nothing nobody nowhere cannot without hardly barely scarcely seldom
    rarely
"""
# Includes what tokenised text leaves of contractions: "don 't", "won 't", "haven 't".
_FUNCTION_WORDS = """
    a an the this that these those some any each every all both either few many much more most less least
    other another such same own several enough one two three four five six seven eight nine ten
    i me my mine myself we us our ours ourselves you your yours yourself yourselves he him his himself
    she her hers herself it its itself they them their theirs themselves
    someone somebody something anyone anybody anything everyone everybody everything
    who whom whose which what when where why how whoever whatever whichever whenever wherever however
    am is are was were be been being have has had having do does did doing done
    can could may might must shall should will would ought don won haven ain
    about above across after against along among around as at before behind below beneath beside besides
    between beyond by despite down during except for from in inside into like near of off on onto out
    outside over past per since through throughout till to toward towards under unlike until up upon via
    with within and but or so yet if then than because although though while whereas unless whether
    also too very just only even still ever again once here there now else quite rather thus yes
"""

CHINESE_NEGATIONS = frozenset("不没无非未别莫勿否毋甭")
# Cilin's classes of pronouns, numerals, measure words, copulas, and of adverbs, particles and courtesies.
CILIN_FUNCTION_CLASSES = ("Aa02", "Aa03", "Aa04", "Aa05", "Aa06", "Ba10", "Dn", "Ed61", "Ja01", "K", "L")

NEGATIONS = frozenset(_NEGATIONS.split())
PROTECTED = NEGATIONS | frozenset(_FUNCTION_WORDS.split())
