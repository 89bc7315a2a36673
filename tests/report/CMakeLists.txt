foreach(name figures filters statuses names perfetto)
  script_test(${name} LABELS asan)
endforeach()
script_test(page TIMEOUT 300)
