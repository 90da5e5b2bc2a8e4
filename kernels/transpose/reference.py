from wgslbench.kernel import Problem, Tensors


def reference(problem: Problem, inputs: Tensors) -> Tensors:
    return {"y": inputs["x"].transpose(problem.attrs["perm"])}
