#include <iostream>

int main() { std::cout << "Hello from C++ on RV" << 8 * sizeof(long) << "!\n"; }
