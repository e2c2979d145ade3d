# ===== `trial: compare`

#: A gap is a difference if it is this many times what the placebo shows. One placebo is a small sample, and an edit
#: may round otherwise in many more places than each layer's output.
TIMES_THE_PLACEBO = 32
#: Of the weights, or of the whole gradient: a sum rounds by the size of its terms, however small its result is.
UNITS_OF_THE_WHOLE = 2
#: Of a step. Adam's fused and capturable forms take 1 - 0.999 in float32, which is off by up to 6e-5.
STEP_ROUNDING = 2**-13
#: A twin whose gaps are typically more than so many units in the last place may differ by more than rounding.
UNITS_THAT_ARE_NO_ROUNDING = 1000
#: If rounding could explain this share of the gradient, then "the same to rounding" says nothing.
WIDEST_BAND = 1 / 2
#: Rounding may tip a ReLU, a clip or a choice of action at one step. It does not at most of them, and at this many.
STEPS_THAT_ARE_NO_ACCIDENT = 3
#: To move the weights by this share undoes such an accident, and is too little to undo a real difference.
SHAKE = 2**-17
