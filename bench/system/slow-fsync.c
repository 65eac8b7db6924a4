// Preloaded into a program, this makes each fsync and fdatasync take DELAY_MICROS longer.
#include <sys/syscall.h>
#include <unistd.h>

static int slowly(long call, int file) {
  usleep(DELAY_MICROS);
  return syscall(call, file);
}

int fsync(int file) { return slowly(SYS_fsync, file); }
int fdatasync(int file) { return slowly(SYS_fdatasync, file); }
