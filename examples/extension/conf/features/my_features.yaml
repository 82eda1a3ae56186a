question_marks:
  _target_: my_method.question_marks
