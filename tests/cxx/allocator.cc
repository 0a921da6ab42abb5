// An operator new that fails on request.
#include <cstdlib>
#include <new>

long allocationsLeft = -1;  // Until one fails. Negative: none does.

void *operator new(size_t bytes) {
  const bool fails = allocationsLeft == 0;
  if (allocationsLeft >= 0) allocationsLeft--;
  if (void *memory = fails ? nullptr : std::malloc(bytes + 1)) return memory;
  throw std::bad_alloc();
}

void operator delete(void *memory) noexcept { std::free(memory); }
void operator delete(void *memory, size_t /*bytes*/) noexcept { std::free(memory); }
