@echo The sample game has no stand-in for Gradle on Windows.
@exit /b 1
