# That the source, and the page which describes it, keep their shape.

add_test(NAME include_order COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/include_order.sh)
add_test(NAME walkthrough
  COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/walkthrough.sh $<TARGET_FILE_DIR:xjitc>)
