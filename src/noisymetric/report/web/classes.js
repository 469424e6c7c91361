// The control for a value that is one of some classes.

const control = {
  ...namedValues,
  parts(item, decide, { added }) {
    const { given, suggested } = item;
    const other = action("c", "Other class…", () => pick({ title: "The true class", noun: "class" }, added(), decide));
    return {
      keep: `Keep ${given}`,
      suggestion: [suggests(item), chip("suggested", suggested)],
      accept: action("a", `Accept ${suggested}`, () => decide(suggested), "change"),
      other: data.takesNewValues || !suggested ? [other] : [],
    };
  },
};
