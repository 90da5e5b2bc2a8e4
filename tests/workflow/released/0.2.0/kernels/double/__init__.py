from wgslbench.kernel import Op

OP = Op("Double", inputs={"x": ("float32",)}, infer=lambda problem: {"y": problem.inputs["x"]})
