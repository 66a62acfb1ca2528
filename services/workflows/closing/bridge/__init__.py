"""The bridge leads from the shop's total to the provider's, to net, and to the statement's net.

`lines` names its lines. `items` lists what each line holds, and `sums` gives the same totals
faster. `building` makes a bridge from either, and checks that it adds up.
"""
