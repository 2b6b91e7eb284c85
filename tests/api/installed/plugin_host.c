/* Loads the plug-ins that it is given, each with its own copy of Rushlight, and prints what they compute. */

#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

int main(int argc, char** argv) {
  void* plugins[argc];
  for (int i = 1; i < argc; ++i) {
    bool (*open)(intptr_t);
    /* The global scope is the hard case: each plug-in can see the symbols of all earlier ones. */
    if ((plugins[i] = dlopen(argv[i], RTLD_NOW | RTLD_GLOBAL)) == NULL) return puts(dlerror()), 1;
    *(void**)&open = dlsym(plugins[i], "plugin_open");
    if (!open(i)) return 1;
  }
  for (int i = 1; i < argc; ++i) {
    int64_t (*run)(void);
    *(void**)&run = dlsym(plugins[i], "plugin_run");
    printf("%d", (int)run());
    dlclose(plugins[i]);
  }
  return 0;
}
