def reference(problem, inputs):
    return {"y": 2 * inputs["x"]}
