"""Lines in a grey image: the evidence for their axes, and what the grey values say of them."""
