# A node has taken the place of one that died. Whatever was asked of that one will never be answered.
string node
string message     # what happened, as a sentence
float64 died       # s since 1970 on the wall's clock
string[] servers   # its services and actions
