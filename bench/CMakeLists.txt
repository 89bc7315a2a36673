add_subdirectory(overhead)
add_subdirectory(profile)
add_subdirectory(reader)
add_subdirectory(shm)
