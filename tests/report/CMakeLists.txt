foreach(name figures filters names)
  script_test(${name} LABELS asan)
endforeach()
script_test(folds LABELS asan)
script_test(page)

# These two also make a real recording.
if(ENABLE_LTTNG)
  script_test(perfetto LABELS asan)
  script_test(statuses)
endif()
