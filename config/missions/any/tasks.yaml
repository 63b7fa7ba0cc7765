# A plan may use any instruction that the skill understands.
tasks: any
