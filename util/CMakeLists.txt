file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(util STATIC ${sources})
target_link_libraries(util PUBLIC verbs_headers ${CMAKE_DL_LIBS})
