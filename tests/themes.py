"""Model-written messages on three topics, in several varieties, and a line's groups of them."""

from tests.analysts import said

TOPICS = {
    "water": {
        "eng": [
            "We have no clean water to drink", "The water from the well is dirty",
            "Please bring drinking water", "Our village needs water and a well",
            "There is no water in the river", "Water is too far from us",
        ],
        "swa": [
            "Hatuna maji safi ya kunywa", "Maji ya kisima ni machafu",
            "Tunahitaji maji kijijini", "Hakuna maji mtoni",
        ],
        "hat": [
            "Nou pa gen dlo pou bwe", "Dlo a sal anpil",
            "Nou bezwen dlo potab",
        ],
    },
    "school": {
        "eng": [
            "The school has no teachers", "My child cannot pay school fees",
            "Pupils need books at school", "Our school needs more classrooms",
            "The teacher never comes to school", "When does school open",
        ],
        "swa": [
            "Shule haina walimu", "Wanafunzi wanahitaji vitabu shuleni",
            "Ada ya shule ni kubwa", "Mwalimu haji shule",
        ],
        "hat": [
            "Lekol la pa gen pwofese", "Elev yo bezwen liv pou lekol",
            "Kile lekol ap louvri",
        ],
    },
    "hospital": {
        "eng": [
            "The hospital has no medicine", "There is no doctor at the hospital",
            "Sick people wait at the hospital", "The hospital needs nurses",
            "Medicine costs too much at the hospital", "Where can I see a doctor",
        ],
        "swa": [
            "Hospitali haina dawa", "Hakuna daktari hospitalini",
            "Wagonjwa wanasubiri hospitali", "Dawa za hospitali ni ghali",
        ],
        "hat": [
            "Lopital la pa gen medikaman", "Pa gen dokte nan lopital",
            "Moun malad bezwen dokte",
        ],
    },
}  # fmt: skip
SMALL_TALK = ["Hello!", "Habari za asubuhi", "thank you very much", "👍👍", "12345", "qwxzjkv", "Bonjouuuu"]
WRITTEN = [(topic, v, text) for topic, some in TOPICS.items() for v, texts in some.items() for text in texts]


def answers():
    """For `fill`. Each is from a different person, whose number is its place."""
    rows = [*WRITTEN, *(("", "und", text) for text in SMALL_TALK)]
    return [said(person, text=text, variety=variety) for person, (_, variety, text) in enumerate(rows)]
