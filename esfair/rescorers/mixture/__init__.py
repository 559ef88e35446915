"""The most useful mixture of rankings under linear limits on each item's expected attention.

Singh and Joachims (KDD 2018) solve for an n by n matrix. But utility and limits depend only on
each item's expected attention, and for any prices on the limits the best ranking is a sort. So
the optimum is found by sorting, and arrives as the few rankings to draw from.
"""
