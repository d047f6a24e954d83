// Forks, kills and waits as often as its argument says, and prints the seconds that it took.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

int main(int count, char **arguments)
{
	double began = now();

	for (long left = atol(arguments[count - 1]); left > 0; left--) {
		pid_t child = fork();

		if (child < 0)
			return 1;
		if (child == 0)
			for (;;)
				pause();
		kill(child, SIGKILL);
		waitpid(child, NULL, 0);
	}
	printf("%f\n", now() - began);
	return 0;
}
