"""The DeepEnroll network and its inputs. Equation numbers are those of Zhang, Xiao, Glass and Sun (2020)."""
